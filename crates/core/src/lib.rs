//! The Agent2Agent (A2A) protocol, with no I/O.
