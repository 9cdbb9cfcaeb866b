"""The user's project: settings, the profile, the recorded build and trial builds."""
