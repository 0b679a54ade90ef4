"""What the lab's Octavia passes through too quickly to compare: a load balancer with a change under way."""

from tests.sandbox.raw import Raw

API = "load-balancer/v2.0/lbaas"


def test_a_change_makes_the_load_balancer_immutable_until_it_is_done(start, skip_ahead):
    client = Raw(start(build_time=1000).environment())
    made = client.call("POST", f"{API}/loadbalancers", {"loadbalancer": {"vip_network_id": client.network("a")}})
    balancer = f"{API}/loadbalancers/{made['id']}"
    listener = {"listener": {"loadbalancer_id": made["id"], "protocol": "TCP", "protocol_port": 80}}

    def finish(state):
        assert client.get(balancer)["provisioning_status"] == state
        refusals = client.send("POST", f"{API}/listeners", listener), client.send("DELETE", f"{balancer}?cascade=true")
        assert [(each.status_code, each.json()["faultstring"]) for each in refusals] == [
            (409, f"Load Balancer {made['id']} is immutable and cannot be updated."),
            (409, f"Invalid state {state} of loadbalancer resource {made['id']}"),
        ]
        skip_ahead(1000)

    finish("PENDING_CREATE")
    path = f"{API}/listeners/{client.call('POST', f'{API}/listeners', listener)['id']}"
    assert client.get(path)["provisioning_status"] == "PENDING_CREATE"
    finish("PENDING_UPDATE")
    assert client.get(path)["provisioning_status"] == "ACTIVE"
    client.call("DELETE", f"{balancer}?cascade=true")
    finish("PENDING_DELETE")
    gone = (balancer, path, f"network/v2.0/ports/{made['vip_port_id']}")
    assert [client.send("GET", each).status_code for each in gone] == [404] * 3
