//! Hosting on AgentCore, and calling through a stand-in of its proxy.

mod calling;
mod hosting;
mod stand_in;
