//! The gRPC binding against scripted services, mostly over real sockets.

mod bad_requests;
mod calls;
mod mounting;
mod odd_servers;
mod support;
