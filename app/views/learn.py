"""A guided lesson. Each step has its own link: ?step=3"""

import streamlit as st

from cpl_core.viewer.lesson.steps import STEPS
from parts.evidence_view import show_evidence
from player import show_lesson_bar, show_scene

titles = list(STEPS)
number = {str(place + 1): place + 1 for place in range(len(titles))}.get(st.query_params.get("step", ""), 1)
step = STEPS[titles[number - 1]]()

show_lesson_bar(titles, number, lambda target: st.query_params.update(step=str(target)))
words, picture = st.columns([3, 7], gap="medium")
with words.container(key="lesson-text", gap="xsmall"):
    st.subheader(f"{number}. {titles[number - 1]}", anchor=False)
    st.markdown(step.text)
    st.latex(rf"\begin{{gathered}} {step.formula} \end{{gathered}}")
with picture:
    if step.views:
        show_scene(step.scene(f"step {number}"))
    else:
        show_evidence()
