"""What shows runs in a browser: the scene, the player with its committed bundle, the lesson, and their hosts."""
