//! Tests of the library, through real sockets.

mod operations;
mod support;
