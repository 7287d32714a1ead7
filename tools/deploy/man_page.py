"""Writes a program's man page from its --help, so that the two cannot differ."""
import pathlib
import subprocess
import sys
from typing import Iterator


def roff(text: str) -> str:
    return "\\&" + text.replace("\\", "\\e").replace("-", "\\-").replace("'", "\\(aq")


def help_pages(command: list[str]) -> Iterator[tuple[list[str], list[str]]]:
    """The command's help, and then that of each of its subcommands."""
    text = subprocess.check_output([*command, "--help"], text=True)
    yield command[1:], text.strip().splitlines()
    for line in text.partition("\nSubcommands:\n")[2].partition("\n\n")[0].splitlines():
        if line[2:3].isalpha():
            yield from help_pages([*command, line.split()[0]])


def main() -> None:
    program = pathlib.Path(sys.argv[1]).absolute()
    print(f'.TH {program.name.upper()} 1 "" Snowgun')
    for words, (summary, *lines) in help_pages([str(program)]):
        if words:
            print(f'.SS "{program.name} {" ".join(words)}"\n{roff(summary)}\n.PP')
        else:
            print(f".SH NAME\n{program.name} \\- {roff(summary)}\n.SH DESCRIPTION")
        print(".nf", *map(roff, lines), ".fi", sep="\n")
    print(".SH EXIT STATUS\n0 if done, 1 if it failed, 2 for wrong usage or configuration.")
    print(".SH SEE ALSO\nThe manual, in /usr/share/doc/snowgun.")


if __name__ == "__main__":
    main()
