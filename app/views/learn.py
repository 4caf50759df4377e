"""A guided lesson. Each step has its own link: ?step=proxies"""

from parts.common.choices import forget
from player import show_lesson

# Only the browser knows the step. The server would bring back the one that a link once named.
forget("address learn")
show_lesson()
