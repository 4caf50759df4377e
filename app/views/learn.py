"""A guided lesson. Each step has its own link: ?step=3"""

import streamlit as st

from lesson import verdict
from lesson.steps import LATER_STEPS, STEPS
from player import show_lesson_bar, show_player

titles = [*STEPS, verdict.TITLE, *LATER_STEPS]
number = {str(place + 1): place + 1 for place in range(len(titles))}.get(st.query_params.get("step", ""), 1)
title = titles[number - 1]
step = None if title == verdict.TITLE else (STEPS | LATER_STEPS)[title]()

show_lesson_bar(titles, number, lambda target: st.query_params.update(step=str(target)))
words, picture = st.columns([3, 7], gap="medium")
with words.container(key="lesson-text", gap="xsmall"):
    st.subheader(f"{number}. {title}", anchor=False)
    st.markdown(step.text if step else verdict.verdict_text())
    st.latex(step.formula if step else verdict.FORMULA)
with picture:
    if step:
        show_player(
            step.views, f"step {number}", step.panels, lesson=True, initial=step.initial, **step.config
        )
    else:
        verdict.show_verdict()
