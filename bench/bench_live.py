"""`show` on the live machine, against lstopo-no-graphics"""

from timing import compare_with_lstopo


def main() -> None:
    compare_with_lstopo(["show"], target=1.5)
