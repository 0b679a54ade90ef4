"""The ways to reach a host and log in."""

import asyncio
import base64
import json
import shutil
import threading
from contextlib import ExitStack

import asyncssh
import pytest

from berm.provisioners.ssh import Host

BRIEF = "1s"


def configure(project, connection, inline="echo reached"):
    provisioner = f'provisioner "remote-exec" {{ inline = [{json.dumps(inline)}] }}'
    return project.write(f'resource "terraform_data" "a" {{\n{connection}\n{provisioner}\n}}')


def assert_reaches(project, connection, **environment):
    assert "(remote-exec): reached" in configure(project, connection).apply(**environment).text


def refusal(project, connection, **environment):
    text = configure(project, connection).apply(code=1, **environment).text
    assert "(remote-exec): reached" not in text
    return text


@pytest.fixture
def serve():
    """Starts a server in a thread of this process, and returns its port."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    servers = []

    def start(factory):
        async def listen():
            servers.append(await factory())

        asyncio.run_coroutine_threadsafe(listen(), loop).result()
        return servers[-1].sockets[0].getsockname()[1]

    yield start

    async def stop():
        for server in servers:
            server.close()
        for task in (tasks := asyncio.all_tasks() - {asyncio.current_task()}):
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    asyncio.run_coroutine_threadsafe(stop(), loop).result()
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()


def test_an_rsa_key_in_pem_form(either, sshd, keys):
    assert_reaches(either, sshd.connection(private_key=keys["rsa"]))


def test_a_certificate(either, sshd, keys):
    assert_reaches(either, sshd.connection(private_key=keys["signed"], certificate=keys["signed-cert.pub"]))


def test_a_host_key_or_its_authority(project, sshd, start_sshd, keys):
    assert_reaches(project, sshd.connection(host_key=keys["target.pub"]))
    project.destroy()
    certified = start_sshd("certified", ["user"], f"HostCertificate {keys.folder}/certified-cert.pub")
    assert_reaches(project, certified.connection(host_key=keys["authority.pub"]))
    project.destroy()
    for server in (sshd, certified):
        wrong = server.connection(host_key=keys["stranger.pub"], timeout=BRIEF)
        assert "within the timeout of 1s" in refusal(project, wrong)


def test_nothing_in_the_home_folder_is_used(project, sshd, keys, agent, monkeypatch):
    monkeypatch.setenv("HOME", str(project.directory))
    monkeypatch.setenv("SSH_AUTH_SOCK", agent)  # of the process, not of the run
    project.write("Host *\n  ProxyCommand false\n", ".ssh/config").write("not a certificate", ".ssh/ca-bundle.crt")
    project.write(f"[127.0.0.1]:{sshd.port} {keys['stranger.pub']}", ".ssh/known_hosts")
    shutil.copy(keys.folder / "user", project.directory / ".ssh/id_ed25519")
    refusal(project, sshd.connection(private_key=None, timeout=BRIEF))
    assert_reaches(project, sshd.connection())


def test_the_agent_logs_in_and_is_forwarded(either, sshd, agent):
    assert (
        "key-gate" in configure(either, sshd.connection(private_key=None), "ssh-add -l").apply(SSH_AUTH_SOCK=agent).text
    )


def test_the_agent_can_be_turned_off(either, sshd, agent):
    result = configure(either, sshd.connection(agent=False), "echo x$SSH_AUTH_SOCK.").apply(SSH_AUTH_SOCK=agent)
    assert "(remote-exec): x." in result.text


@pytest.fixture(scope="session")
def impatient(start_sshd):
    """It hangs up before the agent's third key."""
    return start_sshd("target", ["user"], "MaxAuthTries 2")


@pytest.mark.parametrize("identity", ["key-user", "-user", "{keys}/user", "{keys}/user.pub"])
def test_agent_identity_goes_first(either, impatient, keys, agent, identity):
    connection = impatient.connection(private_key=None, agent_identity=identity.format(keys=keys.folder))
    assert_reaches(either, connection, SSH_AUTH_SOCK=agent)


def test_a_private_key_goes_before_the_agents(project, impatient, agent):
    refusal(project, impatient.connection(private_key=None, timeout=BRIEF), SSH_AUTH_SOCK=agent)
    assert_reaches(project, impatient.connection(), SSH_AUTH_SOCK=agent)


def through(bastion, **arguments):
    return {"bastion_host": "127.0.0.1", "bastion_port": bastion.port, **arguments}


def test_a_bastion_with_its_own_key(either, sshd, bastion, keys):
    before = bastion.log.read_text().count("Accepted publickey")
    assert_reaches(either, sshd.connection(**through(bastion, bastion_private_key=keys["gate"])))
    assert bastion.log.read_text().count("Accepted publickey") == before + 1


def test_a_bastion_with_a_certificate(either, sshd, bastion, keys):
    login = through(bastion, bastion_private_key=keys["signed"], bastion_certificate=keys["signed-cert.pub"])
    assert_reaches(either, sshd.connection(**login))


def test_a_bastions_host_key_is_checked(project, sshd, bastion, keys, agent):
    login = through(bastion, private_key=None, host_key=keys["target.pub"])
    wrong = sshd.connection(**login, bastion_host_key=keys["target.pub"], timeout=BRIEF)
    refusal(project, wrong, SSH_AUTH_SOCK=agent)
    assert_reaches(project, sshd.connection(**login, bastion_host_key=keys["bastion.pub"]), SSH_AUTH_SOCK=agent)


def test_a_host_that_comes_up_late(project, new_sshd, monkeypatch):
    server, attempt, causes = new_sshd("target", ["user"]), Host._attempt, []

    async def start_after_a_failure(self, hops):
        if causes:
            stack.enter_context(server.running())
        causes.append(await attempt(self, hops))
        return causes[-1]

    monkeypatch.setattr(Host, "_attempt", start_after_a_failure)
    with ExitStack() as stack:
        assert_reaches(project, server.connection())
    assert causes == ["Connection refused", ""]


async def splice(reader, writer):
    while data := await reader.read(65536):
        writer.write(data)
    writer.close()


async def http_handshake(reader, writer):
    head = (await reader.readuntil(b"\r\n\r\n")).decode()
    assert f"proxy-authorization: basic {base64.b64encode(b'u:p:@').decode()}".lower() in head.lower()
    writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
    return int(head.split()[1].rpartition(":")[2])


async def socks_handshake(reader, writer):
    await reader.readexactly((await reader.readexactly(2))[1])
    writer.write(b"\5\2")
    assert await reader.readexactly(7) == b"\1\1u\3p:@"
    writer.write(b"\1\0")
    request = await reader.readexactly(10)
    writer.write(b"\5\0\0\1" + bytes(6))
    return int.from_bytes(request[-2:])


@pytest.mark.parametrize(("scheme", "via_bastion"), [(None, False), ("https", True), ("socks5", False)])
def test_a_proxy(either, sshd, bastion, keys, serve, scheme, via_bastion):
    first, asked = bastion if via_bastion else sshd, []

    async def proxy(reader, writer):
        asked.append(await (socks_handshake if scheme == "socks5" else http_handshake)(reader, writer))
        greeting = await reader.read(65536)  # so that the server's cannot arrive along with the proxy's answer
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", first.port)
        far_writer.write(greeting)
        await asyncio.gather(splice(reader, far_writer), splice(far_reader, writer))

    port = serve(lambda: asyncio.start_server(proxy, "127.0.0.1", 0))
    arguments = {"proxy_host": "127.0.0.1", "proxy_port": port, "proxy_user_name": "u", "proxy_user_password": "p:@"}
    arguments |= through(bastion, bastion_private_key=keys["gate"]) if via_bastion else {}
    assert_reaches(either, sshd.connection(proxy_scheme=scheme, **arguments))
    assert asked == [first.port]


@pytest.fixture
def mock_host(serve, keys):
    """Starts a server that takes the password "secret", accepts any upload, and runs nothing."""

    def start(interactive=False):
        seen = []

        class Server(asyncssh.SSHServer):
            def password_auth_supported(self):
                return not interactive

            def kbdint_auth_supported(self):
                return interactive

            def validate_password(self, user, password):
                return (user, password) == ("root", "secret")

            def get_kbdint_challenge(self, *_):
                return "", "", "en", [("Password:", False)]

            def validate_kbdint_response(self, user, answers):
                return self.validate_password(user, *answers)

        async def session(process):
            if "scp" in process.command:
                process.stdout.write(b"\0" * 3)
                seen.append((process.command, await process.stdin.read()))
            else:
                seen.append((process.command, process.term_type))
                process.stdout.write(b"reached\n")
            process.exit(0)

        options = {"server_host_keys": [keys.folder / "target"], "process_factory": session, "encoding": None}
        return serve(lambda: asyncssh.create_server(Server, "127.0.0.1", 0, config=None, **options)), seen

    return start


def plain(**arguments):
    lines = [f"{name} = {json.dumps(value)}" for name, value in {"host": "127.0.0.1", **arguments}.items()]
    return "\n".join(["connection {", *lines, "}"])


@pytest.mark.parametrize("interactive", [False, True])
def test_a_password(project, mock_host, interactive):
    port, _ = mock_host(interactive)
    assert "wrong" not in refusal(project, plain(port=port, password="wrong", timeout=BRIEF)).replace('"wrong"', "")
    assert_reaches(project, plain(port=port, password="secret"))


def test_a_windows_host_gets_no_shebang_and_no_terminal(project, mock_host):
    port, seen = mock_host()
    assert_reaches(project, plain(port=port, password="secret", target_platform="windows", script_path="C:/a b/c.cmd"))
    assert seen[:2] == [('scp -d -t "C:/a b"', b"C0700 13 c.cmd\necho reached\n\0"), ('"C:/a b/c.cmd"', None)]


def test_a_sensitive_user_is_not_shown(project, mock_host):
    port, _ = mock_host()
    project.write('variable "user" { sensitive = true }', "variables.tf")
    text = refusal(project, plain(port=port, user="${var.user}", timeout=BRIEF), TF_VAR_user="hunter2")
    assert "hunter2" not in text
    assert "No connection to (sensitive value)@127.0.0.1" in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"type": "winrm"}, "cannot connect over WinRM"),
        ({"type": "telnet"}, "type must be one of"),
        ({"target_platform": "plan9"}, "target_platform must be one of"),
        ({"port": 70000}, "port must be a whole number"),
        ({"host": ""}, "host is empty"),
        ({"proxy_host": "127.0.0.1"}, "no proxy_port"),
        ({"agent": True}, "SSH_AUTH_SOCK is not set"),
        ({"private_key": "~/.ssh/id_rsa"}, "private_key must be the text of a private key"),
        ({"private_key": "locked"}, "with no passphrase"),
        ({"certificate": "signed-cert.pub"}, "certificate for the private key"),
        ({"host_key": "nonsense"}, "host_key must be a public key"),
    ],
)
def test_what_cannot_work_fails_without_retries(project, sshd, keys, arguments, message):
    arguments = {name: keys[v] if v in ("locked", "signed-cert.pub") else v for name, v in arguments.items()}
    assert message in refusal(project, sshd.connection(**arguments, timeout="1h"))


@pytest.mark.parametrize(
    ("connection", "message"),
    [("", "Missing connection"), (plain(type="winrm"), "over WinRM"), (plain(timeout=60), "It needs a unit")],
)
def test_validate_warns(project, connection, message):
    assert message in configure(project, connection).run("validate").text
