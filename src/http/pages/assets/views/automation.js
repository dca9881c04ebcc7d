// The section for what fitd does unasked: schedules, and for an admin webhooks.

import { may } from "../lib/api.js";
import { route } from "../lib/dom.js";
import { heading, link } from "../lib/widgets.js";
import { scheduleForm } from "./schedule-form.js";
import { schedulePage, schedulesCard } from "./schedules.js";
import { webhookPage, webhooksCard } from "./webhooks.js";

/** @type {View} */
export async function automationPage() {
  const about = "Import, train and score by the clock, and have events posted to your own server.";
  return [
    heading(
      "Automation",
      about,
      link(route("automation", "new"), "New schedule", "button primary"),
    ),
    await schedulesCard(),
    may("admin") && (await webhooksCard()),
  ];
}

/** @type {View} */
export async function automationItem({ parts: [kind, name, action], left }) {
  if (kind === "webhooks") return webhookPage(name, left);
  if (kind === "new") return scheduleForm();
  return action === "change" ? scheduleForm(name) : schedulePage(name, left);
}
