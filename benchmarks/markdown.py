"""The lines of a table, as the docs hold it."""


def row(*cells):
    return f"| {' | '.join(map(str, cells))} |"


def header(*names, left=1):
    """The first columns are aligned left, and the others right."""
    return f"{row(*names)}\n{'|---' * left}{'|--:' * (len(names) - left)}|"


def show(*cells):
    print(row(*cells), flush=True)


def show_header(*names):
    print(header(*names))
