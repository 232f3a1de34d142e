//! The gRPC binding against scripted services, mostly over real sockets.

mod bad_requests;
mod calls;
mod decoders;
mod drift;
mod memory;
mod mounting;
mod odd_servers;
mod samples;
mod support;
mod v03;
