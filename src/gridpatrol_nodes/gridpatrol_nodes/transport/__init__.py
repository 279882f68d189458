"""Messages, QoS profiles and DDS: how the nodes reach each other."""
