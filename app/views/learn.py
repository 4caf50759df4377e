"""A guided lesson. Each step has its own link: ?step=proxies"""

from player import show_lesson

show_lesson()
