"""The state of images, flavors, objects and secrets passes between berm and the Go provider."""


def test_state_passes_both_ways(lab, start, tofu):
    project = start("storage.tf", lab["admin"])
    peer = project.using(tofu)
    peer.run("init")
    peer.apply()
    project.assert_no_changes()
    project.apply("-var=edited=true")
    project.destroy()
    project.apply()
    # Container state has schema version 1, which providers before 1.50 refuse.
    project.run("state", "rm", "openstack_objectstorage_container_v1.it")
    peer.apply("-target=openstack_objectstorage_container_v1.it")
    # Provider 1.31 would remove the property "stores" that Glance adds, even from an image that it made itself.
    changes = [each["change"] for each in peer.plan_json()["resource_changes"]]
    (change,) = (each for each in changes if each["actions"] != ["no-op"])
    del change["before"]["properties"]["stores"]
    assert change["before"] == change["after"]
