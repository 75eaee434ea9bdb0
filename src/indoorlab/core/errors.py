"""The exception that the command line reports as a message instead of a traceback."""

from indoorlab.core.messages import merge_repeated_messages


class InputError(Exception):
    """Invalid user input. Each argument is the message for one problem."""

    def __str__(self) -> str:
        return "\n".join(merge_repeated_messages(map(str, self.args)))
