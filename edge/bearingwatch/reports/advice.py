"""The next step for each kind of trouble whose own sentence does not give one."""

from bearingwatch.core.conditions import PARTS

# By a condition, a kind of finding or an alarm's name. A finding's own advice comes first.
CHANNEL_ADVICE: dict[str, str] = {
    **dict.fromkeys(PARTS, "Inspect this bearing before the unit goes further."),
    "abnormal": "Inspect the bearing, and check that the configured bearing and the speed are right.",
    "level": "Reduce the speed, and check the mounting, the coupling and the balance.",
    "machine": "Check the mounting, the coupling and the balance.",
    "unwatched": "Check that the sensor is mounted, and that this channel has its bearing and a speed.",
    "no_data": "Check the card's power and cable. The service reconnects by itself.",
}

# By the name of one of the service's problems: its title, and the next step.
PROBLEMS = {
    "source": ("No signal", CHANNEL_ADVICE["no_data"]),
    "broker": ("Broker", "Check the MQTT broker and the network. Events are kept until it is back."),
    "sparkplug": ("Sparkplug", "Check the broker, and that the SCADA host is online."),
    "duplicate": ("Name in use", "Stop the other service, or give this bench a name of its own."),
    "disk": ("Disk", "Free some space on this computer, and close other programs that use the state folder."),
    "overload": ("Overloaded", "Close other programs on this computer, or lower the sample rate."),
    "clock": ("Clock", "Check this computer's time synchronisation."),
    "trip_line": (
        "Trip line",
        "Check the accelerometers, and any digital output module. Until then, do not rely on the trip.",
    ),
    "stage": ("Service failing", "Restart the service, and keep its log."),
    "baseline": ("Baseline", "Learn a new baseline on a healthy unit, or correct the configured one."),
}

TRIP_ADVICE = "Find and remove the cause, then reset the trip."
STALE_ADVICE = "Check the card and this computer's load. If it lasts, restart the service."
LEARNING_ADVICE = "Run a healthy unit at a steady speed, and press Learn baseline again."
NEIGHBOUR_ADVICE = "Deal with {source} first, then check this channel again."
REPLAY_SPEED_ADVICE = "Start the replay again with --rpm, or name the tach's channel with --tach."
BENCH_SPEED_ADVICE = "Connect a tach, or give the speed under [speed] in the configuration."
