"""State that passes between berm and a peer."""


def assert_state_passes(project, tool):
    """The peer makes the objects, berm changes them by `var.edited`, and the peer destroys them."""
    peer = project.using(tool)
    peer.run("init")
    peer.apply()
    project.assert_no_changes()
    project.apply("-var=edited=true")
    peer.assert_no_changes("-var=edited=true")
    peer.destroy()
