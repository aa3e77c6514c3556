"""`python tests/check_wheel.py COMMAND` runs an installed cooplab, and its dashboard, in an empty directory."""

import subprocess
import sys
import tempfile

from support.browser import DashboardPage, launch_chromium, start_process

if __name__ == "__main__":
    executable = sys.argv[1]
    with tempfile.TemporaryDirectory() as working_directory, launch_chromium() as browser:
        for arguments in "new game.py", "run game.py --size 20 --rounds 100 --out run", "reproduce dual-1 --list":
            subprocess.run([executable, *arguments.split()], cwd=working_directory, check=True)
        server_command = [executable, "app", "game.py", "--port", "0", "--no-open"]
        with start_process(server_command, cwd=working_directory, stdout=subprocess.PIPE) as server:
            tab = DashboardPage(browser, server.stdout.readline().split()[3])
            tab.click_button("Step")
            assert (tab.round, tab.errors) == (1, [])
