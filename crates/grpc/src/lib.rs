//! The gRPC binding of A2A.
