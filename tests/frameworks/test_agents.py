import agents
import pytest
from llama_index.core.agent.workflow import ReActAgent
from llama_index.llms.openai import OpenAI
from scripted import KEY, Provider, answers
from test_frameworks import outvoted

import scwrap

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize("kind", [agents.OpenAIChatCompletionsModel, agents.OpenAIResponsesModel])
async def test_the_agents_sdk(kind):
    @agents.function_tool
    def measure(city: str) -> int:
        ran.append(city)
        return 4

    script, ran = [*outvoted("measure", {"city": "Rome"}, {"city": "Oslo"}), *answers(40, 4, 4)], []
    client = scwrap.wrap(Provider(script).openai(), n=3)
    agent = agents.Agent("weather", model=kind("m", client), tools=[measure])
    with scwrap.record() as votes:
        run = await agents.Runner.run(agent, "How warm is Oslo?")
    assert (ran, votes[-1].answer, run.final_output) == (["Oslo"], "4", votes[-1].text)


async def test_llamaindexs_react_agent():
    def get_order(order: str) -> str:
        """Look an order up."""
        ran.append("get_order")
        return "shipped"

    def cancel_order(order: str) -> str:
        """Cancel an order."""
        ran.append("cancel_order")
        return "cancelled"

    steps = [
        f'Thought: I need a tool.\nAction: {tool}\nAction Input: {{"order": "A1"}}'
        for tool in ("cancel_order", "get_order", "get_order")
    ]
    steps += [
        f"Thought: I can answer.\nAnswer: {state}" for state in ("lost", "shipped", "shipped")
    ]
    ran, votes = [], []
    client = scwrap.wrap(Provider(steps).openai(), n=3, on_result=votes.append)
    model = OpenAI("gpt-4o", api_key=KEY, api_base="http://127.0.0.1:9", async_openai_client=client)
    reply = await ReActAgent(tools=[get_order, cancel_order], llm=model).run("Where is order A1?")
    assert (ran, str(reply), votes[-1].answer) == (["get_order"], "shipped", "shipped")
