from berm.cli.main import run

run()
