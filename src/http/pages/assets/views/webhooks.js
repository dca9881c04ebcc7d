// Making webhooks, and one webhook with its messages.

import { Problem, get, path, post, remove } from "../lib/api.js";
import { div, el, fill, go, muted, route } from "../lib/dom.js";
import { count, moment } from "../lib/format.js";
import { checkbox, field, form, textInput } from "../lib/forms.js";
import { liveList } from "../lib/live-list.js";
import {
  badge,
  button,
  card,
  copyable,
  dangerButton,
  folded,
  heading,
  link,
  notice,
  paged,
  prose,
  table,
} from "../lib/widgets.js";

const LIST = "v1/webhooks?limit=50";

/** @type {Record<string, string>} */
const EVENTS = {
  "job.succeeded": "A job succeeded",
  "job.failed": "A job failed",
  "alias.moved": "An alias moved",
  "model.drifted": "A model's inputs drifted",
  "model.degraded": "A model's live score fell",
  "schedule.failed": "A schedule's run failed",
};

/** @type {Record<Delivery["status"], Tone>} */
const TONES = { pending: "caution", delivered: "good", failed: "bad" };

export async function webhooksCard() {
  const [listed, secrets] = [div("stack"), el("div", { class: "stack", "aria-live": "polite" })];
  async function refresh() {
    /** @type {Page<Webhook>} */
    const page = await get(LIST);
    fill(listed, page.items.length > 0 ? paged(LIST, page, list) : muted("None yet."));
  }
  /** @param {Webhook} made */
  async function show({ url, secret = "" }) {
    const message = `Copy the secret that signs messages to ${new URL(url).host}. Once you leave this page, it is not shown again.`;
    secrets.prepend(notice("good", message, copyable(secret)));
    secrets.querySelector("button")?.focus();
    await refresh();
  }
  await refresh();
  return card("Webhooks", listed, folded("New webhook", newWebhook(show)), secrets);
}

/** @param {Webhook[]} webhooks */
const list = (webhooks) =>
  table(
    [
      { title: "Address", cell: ({ id, url }) => link(route("automation", "webhooks", id), url) },
      { title: "Events", kind: "prose minor", cell: ({ events }) => events.join(", ") },
      {
        title: "State",
        cell: ({ paused }) => (paused ? badge("paused", "caution") : badge("active", "good")),
      },
    ],
    webhooks,
    Infinity,
  );

/** @param {(made: Webhook) => Promise<void>} show */
function newWebhook(show) {
  const address = textInput("", "https://example.com/hooks/fitd");
  const boxes = Object.entries(EVENTS).map(([name, label]) => ({ name, ...checkbox(label, true) }));
  async function submit() {
    const events = boxes.filter(({ box }) => box.checked).map(({ name }) => name);
    if (events.length === 0) throw new Problem({ detail: "Tick at least one event." });
    await show(await post("v1/webhooks", { url: address.value.trim(), events }));
    address.value = "";
  }
  const choices = div(
    "fields roomy",
    boxes.map(({ element }) => element),
  );
  return form("Make a webhook", submit, field("url", "Address to post to", address), choices);
}

/** @param {string} id @param {AbortSignal} left */
export async function webhookPage(id, left) {
  const address = path`v1/webhooks/${id}`;
  /** @type {Webhook} */
  const { url, events, paused } = await get(address);
  /** @param {string} verb @param {string} done */
  const ask = (verb, done) => async () => {
    await post(`${address}/${verb}`);
    go(undefined, done);
  };
  const warning = {
    question: "Delete this webhook?",
    consequence: "Messages that are still pending are not sent.",
  };
  async function destroy() {
    await remove(address);
    go(route("automation"), "The webhook was deleted.");
  }
  const actions = [
    paused
      ? button("Resume", ask("resume", "The webhook was resumed."), "primary")
      : [
          button("Send a test", ask("test", "A test message is on its way."), "primary"),
          button("Pause", ask("pause", "The webhook was paused.")),
        ],
    dangerButton("Delete", warning, destroy),
  ];
  // A receiver can pause its webhook, by answering 410.
  const follow = async () => (await get(address)).paused !== paused && go();
  return [
    heading(`Webhook to ${new URL(url).host}`, events.join(", "), actions),
    paused && notice("caution", "It is paused: nothing is sent, and new events pass it by."),
    card("Address", copyable(url)),
    card("Messages", await liveList(`${address}/deliveries?limit=25`, left, messages, follow)),
  ];
}

/** @param {Delivery[]} deliveries */
const messages = (deliveries) =>
  table(
    [
      { title: "Time", kind: "minor", cell: ({ created_at }) => moment(created_at) },
      { title: "Event", cell: ({ payload }) => payload.type },
      { title: "Status", cell: ({ status }) => badge(status, TONES[status]) },
      { title: "Attempts", kind: "prose", cell: attempts },
    ],
    deliveries,
    Infinity,
  );

/** @param {Delivery} delivery */
const attempts = ({ attempts, last_error: error, next_attempt_at: next }) => [
  count(attempts, "attempt"),
  error && muted(prose(error), next && ` The next is on ${moment(next)}.`),
];
