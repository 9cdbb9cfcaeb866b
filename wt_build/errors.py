"""The one exception for failures that users can fix."""


class UserError(Exception):
    """Printed without a traceback. The message names the cause, then the fix."""
