//! The client against agents that bend the spec, as real ones do.

mod bounds;
mod cards;
mod endings;
mod framing;
mod misplaced;
mod proxied;
mod replies;
mod silence;
mod stand_in;
mod ways_out;
