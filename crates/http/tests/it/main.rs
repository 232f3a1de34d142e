//! The two HTTP bindings, through real sockets, against a scripted service.

mod card;
mod jsonrpc;
mod peers;
mod rest;
mod sse;
mod support;
mod transports;
