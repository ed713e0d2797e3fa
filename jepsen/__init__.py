"""Real daemons under real faults, in the manner of Jepsen. See docs/testing.md."""
