//! Tests of the library, through real sockets.

#[cfg(all(feature = "agentcore", feature = "auth"))]
mod agentcore;
mod in_turn;
mod operations;
mod relay;
mod retries;
mod support;
