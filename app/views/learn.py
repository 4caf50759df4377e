"""A guided lesson. Each step has its own link: ?step=proxies"""

from parts.common.memory import remember
from player import show_lesson

# Only the browser knows the step. The server would bring back the one that a link once named.
remember({}, without=("address learn",))
show_lesson()
