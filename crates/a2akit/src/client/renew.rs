//! One more try with new credentials, when an agent refuses the old ones.

use std::sync::Arc;

use a2akit_core::{
    A2aService, AgentCard, Answer, Call, CallContext, Credentials, ErrorKind, Reply, Result,
    async_trait,
};

pub(super) struct Renewing {
    pub(super) service: Arc<dyn A2aService>,
    pub(super) credentials: Arc<dyn Credentials>,
}

#[async_trait]
impl A2aService for Renewing {
    async fn call(&self, context: CallContext, call: Call) -> Result<Reply<Answer>> {
        match self.service.call(context.clone(), call.clone()).await {
            Err(error) if error.kind() == ErrorKind::Unauthenticated => {
                // A refused call never ran, so even a send is safe to repeat.
                match self.credentials.renew().await {
                    true => self.service.call(context, call).await,
                    false => Err(error),
                }
            }
            answered => answered,
        }
    }

    async fn card(&self, context: CallContext) -> Result<Reply<AgentCard>> {
        self.service.card(context).await
    }
}
