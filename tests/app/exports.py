"""Small exports in each program's shape. In each, a question has two answers, and the first goes on."""

import base64

from tests.addons import picture

WHEN = 1_700_000_000
IMAGE_URL = "data:image/png;base64," + base64.b64encode(picture(0)).decode()


def gpt_node(parent, role, text="", kind="text", content=None, **more):
    message = {
        "author": {"role": role},
        "create_time": None,
        "content": {"content_type": kind, "parts": [text]} | (content or {}),
    }
    return {"parent": parent, "message": message | more}


def chatgpt(id="c1", title="Trip"):
    pointers = [
        {"content_type": "image_asset_pointer", "asset_pointer": f"file-service://{name}"}
        for name in ("file-abc", "file-gone")
    ]
    spoken = {"content_type": "audio_transcription", "text": "Where?"}
    mapping = {
        "root": {"parent": None, "message": None},
        "hidden": gpt_node("root", "system", "x", metadata={"is_visually_hidden_from_conversation": True}),
        "system": gpt_node("hidden", "system", "Be brief."),
        "context": gpt_node("system", "user", kind="user_editable_context"),
        "q": gpt_node("context", "user", kind="multimodal_text", content={"parts": [*pointers, spoken]}),
        "thoughts": gpt_node(
            "q", "assistant", kind="thoughts", content={"thoughts": [{"summary": "s", "content": "a plan"}]}
        ),
        "recap": gpt_node("thoughts", "assistant", kind="reasoning_recap"),
        "call": gpt_node("recap", "assistant", "search()", recipient="web"),
        "tool": gpt_node("call", "tool", "results"),
        "a": gpt_node("tool", "assistant", "Lisbon \ue200cite\ue202turn0\ue201【1†source】"),
        "b": gpt_node("q", "assistant", "Porto"),
        "more": gpt_node("a", "user", "Why?"),
    }
    return {
        "id": id,
        "title": title,
        "create_time": WHEN,
        "update_time": WHEN + 60,
        "current_node": "more",
        "mapping": mapping,
    }


def claude():
    def message(id, parent, sender, text, second, **more):
        return {
            "uuid": id,
            "parent_message_uuid": parent,
            "sender": sender,
            "text": text,
            "created_at": f"2023-11-14T22:13:2{second}Z",
            **more,
        }

    blocks = [
        {"type": "thinking", "thinking": "a plan"},
        {"type": "tool_use"},
        {"type": "text", "text": "Lisbon"},
    ]
    messages = [
        message(
            "q",
            "00000000",
            "human",
            "Where?",
            0,
            attachments=[{"file_name": "a.txt", "extracted_content": "notes"}],
        ),
        message("a", "q", "assistant", "This block is not supported", 1, content=blocks),
        message("b", "q", "assistant", "Porto", 2),
        message("more", "a", "human", "Why?", 3),
    ]
    return [
        {"uuid": "c1", "name": "Trip", "created_at": "2023-11-14T22:13:20.000000Z", "chat_messages": messages}
    ]


def open_webui():
    reasoned = (
        '<details type="reasoning" done="true">\n<summary>Thought</summary>\n> a plan\n</details>\nLisbon'
    )
    messages = {
        "q": {
            "parentId": None,
            "role": "user",
            "content": "Where?",
            "childrenIds": ["gone"],
            "files": [{"type": "image", "url": IMAGE_URL}],
        },
        "a": {"parentId": "q", "role": "assistant", "content": reasoned},
        "b": {"parentId": "q", "role": "assistant", "content": "Porto"},
        "more": {"parentId": "a", "role": "user", "content": "Why?", "timestamp": WHEN + 5},
    }
    chat = {
        "title": "Trip",
        "params": {"system": "Be brief."},
        "history": {"currentId": "gone", "messages": messages},
    }
    return [{"id": "c1", "chat": chat, "created_at": WHEN}]


def lm_studio():
    def text(words):
        return [{"type": "text", "text": words}]

    def single(role, words):
        return {"type": "singleStep", "role": role, "content": text(words)}

    steps = [
        {"type": "contentBlock", "content": text("a plan"), "style": {"type": "thinking"}},
        {"type": "contentBlock", "content": text("Lisbon")},
    ]
    turns = [
        [single("user", "Where?")],
        [{"type": "multiStep", "role": "assistant", "steps": steps}, single("assistant", "Porto")],
        [single("user", "Why?")],
    ]
    config = {"fields": [{"key": "llm.prediction.systemPrompt", "value": "Be brief."}]}
    messages = [{"versions": versions, "currentlySelected": 0} for versions in turns]
    return {
        "name": "Trip",
        "createdAt": WHEN * 1000,
        "systemPrompt": "",
        "perChatPredictionConfig": config,
        "messages": messages,
    }


def llama_cpp():
    def message(id, parent, role, content, **more):
        return {
            "id": id,
            "type": "text",
            "role": role,
            "content": content,
            "parent": parent,
            "timestamp": WHEN * 1000,
        } | more

    messages = [
        message("root", None, "system", "not a prompt", type="root"),
        message("q", "root", "user", "Where?", extra=[{"type": "TEXT", "name": "a.txt", "content": "notes"}]),
        message("a", "q", "assistant", "Lisbon", reasoningContent="a plan"),
        message("b", "q", "assistant", "Porto"),
        message("more", "a", "user", "Why?"),
    ]
    return {"conv": {"name": "Trip", "currNode": "more"}, "messages": messages}


def llama_cpp_lines():
    older = llama_cpp()
    return [
        {"type": "session"} | older["conv"],
        *({"type": "message", "message": each} for each in older["messages"]),
    ]
