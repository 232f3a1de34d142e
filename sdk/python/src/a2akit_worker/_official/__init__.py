"""Runs an `AgentExecutor` of the official SDK, `a2a-sdk`. Nothing else imports that package."""
