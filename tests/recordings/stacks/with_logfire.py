import logfire
import shop
from pydantic_ai import Agent, RunContext

logfire.configure(send_to_logfire=False, console=False, metrics=False)
logfire.instrument_pydantic_ai()
agent = Agent(f"openai-chat:{shop.MODEL}", name="assistant", deps_type=str)


@agent.instructions
def instructions(context: RunContext[str]):
    return shop.system_prompt(context.deps)


@agent.tool
def get_account(context: RunContext[str]):
    """The signed-in customer's account."""
    return shop.account(context.deps)


for user, session, text in shop.requests():
    with logfire.set_baggage(**{"user.id": user}):
        agent.run_sync(text, deps=user, conversation_id=session)
