"""Learning algorithms: functions from arrays to plain records."""
