"""A real interactive shell on a terminal, to press Tab in."""

import os
import pty
import re
import select
import subprocess

# Ctrl-T prints the line as it stands.
SHELLS = {
    "bash": (
        ["--norc", "--noprofile", "-i"],
        """bind -x '"\\C-t": printf "<%s%s>\\n" @ "$READLINE_LINE@"'""",
    ),
    "zsh": (
        ["-f", "-i"],
        """bindkey -e; tell() { printf "<%s%s>\\n" @ "$BUFFER@" }; zle -N tell; """
        """bindkey '^T' tell; autoload -U compinit; compinit -u -D""",
    ),
}


class Terminal:
    def __init__(self, shell, setup, env, folder):
        flags, keys = SHELLS[shell]
        self.keyboard, device = pty.openpty()
        ends = dict(stdin=device, stdout=device, stderr=device, start_new_session=True)
        env = env | {"TERM": "xterm", "HOME": str(folder), "INPUTRC": os.devnull}
        self.process = subprocess.Popen([shell, *flags], env=env, cwd=folder, **ends)
        os.close(device)
        self.answer(setup.format(keys=keys) + "; printf '<%sready%s>\\n' @ @\n")

    def answer(self, keys):
        os.write(self.keyboard, keys.encode())
        shown = b""
        while not (found := re.search(rb"<@(.*)@>", shown)):
            assert select.select([self.keyboard], [], [], 60)[0], shown
            shown += os.read(self.keyboard, 4096)
        return found[1].decode()

    def completed(self, line):
        return self.answer(f"\x15{line}\t\x14")

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.keyboard)
