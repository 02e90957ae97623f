// The server renders every part, with users' text escaped. This script only swaps them and sends keys.
"use strict";
const $ = (selector) => document.querySelector(selector);
const token = new URLSearchParams(location.search).get("token");
const task = document.body.dataset.task;
let rowId = null;
let isBusy = false; // a key that is pressed before the next row shows must not answer for it
let standingRequests = 0;

function complain(message) {
  $("#error").textContent = message || "";
  $("#error").hidden = !message;
}

async function ask(path, body) {
  const options = { headers: { "X-Token": token } };
  if (body) Object.assign(options, { method: "POST", body: JSON.stringify(body) });
  const response = await fetch(path, options).catch(() => {
    throw new Error("The server does not answer, so nothing more is saved. Start `dtl label` again, and open its new address.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

async function showStanding() {
  const own = ++standingRequests;
  const { standing } = await ask("standing");
  if (own === standingRequests) $("#standing").innerHTML = standing;
}

function show(state) {
  complain(state.error);
  if (state.verdict) {
    $("#verdict").innerHTML = state.verdict;
    document.body.className = state.look;
  }
  rowId = state.id;
  $("#row").innerHTML = state.row;
  $("#choices").innerHTML = state.choices;
  $("#told").innerHTML = state.told || "";
  $("#naming").hidden = true;
  $("#choices").hidden = $("#unsure").disabled = rowId === null;
  $("#learn span").textContent = `Learn from ${state.answers || "new"} ${state.answers === 1 ? "answer" : "answers"}`;
  $("#learn").disabled = !state.answers && rowId !== null;
  document.activeElement.blur();
  $("#entry")?.focus({ preventScroll: true });
  showStanding().catch((error) => complain(error.message));
}

// Sends one request, waits out any learning, and shows what comes back.
async function act(path, body) {
  if (isBusy) return;
  isBusy = true;
  try {
    let state = await ask(path, body);
    while (state.learning) {
      $("#learning p").textContent = state.learning;
      $("#learning").hidden = false;
      $("#asking").hidden = $("#learn").disabled = true;
      await new Promise((resolve) => setTimeout(resolve, 100));
      state = await ask("state");
    }
    $("#asking").hidden = false;
    show(state);
  } catch (error) {
    complain(error.message);
  } finally {
    $("#learning").hidden = true;
    isBusy = false;
  }
}

const answer = (label) => rowId !== null && act("answer", { id: rowId, label });
const buttons = () => [...document.querySelectorAll(".names button")];
const isPressed = (button) => button.getAttribute("aria-pressed") === "true";
const pressedTags = () => buttons().filter(isPressed).map((button) => button.value);

function choose(button) {
  if (task === "classes") return answer([button.value]);
  button.setAttribute("aria-pressed", !isPressed(button));
}

// Hides the names that do not match, and marks the best: an equal name, or else one that starts so.
function search() {
  const typed = $("#entry").value.trim().toLowerCase();
  const nameOf = (button) => button.value.toLowerCase();
  const matches = buttons().filter((button) => nameOf(button).includes(typed));
  const best = matches.find((each) => nameOf(each) === typed) || matches.find((each) => nameOf(each).startsWith(typed)) || matches[0];
  for (const button of buttons()) {
    button.hidden = !nameOf(button).includes(typed) && !isPressed(button);
    button.classList.toggle("first", Boolean(typed) && button === best);
  }
}

function submit() {
  const [entry, best] = [$("#entry"), $(".names .first")];
  if (task === "number") return entry.reportValidity() && answer([entry.value]);
  if (entry?.value.trim()) {
    if (!best) return;
    choose(best);
    entry.value = "";
    return search();
  }
  if (task === "tags") answer(pressedTags());
}

function startNaming() {
  $("#naming").hidden = false;
  $("#naming input").value = "";
  $("#naming input").focus();
}

$("#choices").addEventListener("click", (event) => {
  const button = event.target.closest(".names button");
  if (!button) return;
  choose(button);
  if (event.detail) button.blur(); // after a click, Enter saves, and does not press the tag again
});
$("#choices").addEventListener("input", () => task !== "number" && search());
$("#choices").addEventListener("submit", (event) => {
  event.preventDefault();
  submit();
});
$("#naming").addEventListener("submit", (event) => {
  event.preventDefault();
  answer([...pressedTags(), $("#naming input").value]);
});
$("#unsure").addEventListener("click", () => answer(null));
$("#new")?.addEventListener("click", startNaming);
$("#undo").addEventListener("click", () => act("undo", {}));
$("#learn").addEventListener("click", () => act("learn", {}));

// Returns what a key does, if anything. Keys that are typed into a field are left to it.
function actionOf(event) {
  const { key, target } = event;
  const isTyping = target.matches("input") && (target.value !== "" || target.form.id === "naming");
  if (event.ctrlKey || event.metaKey) {
    if (key === "Enter") return () => $("#learn").click();
    return key === "z" && !isTyping ? () => $("#undo").click() : null;
  }
  if (key === "Escape" && !$("#naming").hidden) return () => {
    $("#naming").hidden = true;
    $("#entry")?.focus();
  };
  if (isTyping || event.altKey) return null;
  if (key === "?") return () => $("#unsure").click();
  if (key === "+" && task !== "number") return startNaming;
  if (key === "Enter" && !target.matches("button, a, summary, input")) return submit;
  const button = buttons().find((each) => each.dataset.key === key);
  return button && (() => choose(button));
}

document.addEventListener("keydown", (event) => {
  const action = actionOf(event);
  if (action || (event.repeat && event.key === "Enter")) event.preventDefault();
  if (action && !event.repeat) action();
});

$("#report").href = `report?token=${encodeURIComponent(token)}`;
act("state");
