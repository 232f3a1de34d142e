//! The client against agents that bend the spec, as real ones do.

mod bounds;
mod cards;
mod framing;
mod replies;
mod stand_in;
mod ways_out;
