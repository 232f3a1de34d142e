pub(crate) use a2akit_core::Weight;
