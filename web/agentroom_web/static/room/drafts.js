// A form shows what the hub last sent, with the person's changes laid over it. The changes outlast live updates,
// leaving the view and a reload, until they are sent or discarded.
const { home } = document.querySelector("[data-home]").dataset;
const FORMS = "form[hx-vals]";

const sentWith = (form) => JSON.parse(form.getAttribute("hx-vals"));
const keyOf = (form) => `draft ${home} ${form.id} ${sentWith(form).shown ?? ""}`;
const fieldsOf = (form) => [...form.querySelectorAll("input, textarea, select")];
const offered = (select) => [...select.options].find((option) => option.defaultSelected) ?? select.options[0];
// Checkboxes or radio buttons of one name count as one field, with a line for each that is ticked.
const isBox = (field) => ["checkbox", "radio"].includes(field.type);
const ticked = ({ form, name }, state) => fieldsOf(form).flatMap((box) => (box.name === name && box[state] ? box.value : [])).join("\n");
const valueOf = (field) => (isBox(field) ? ticked(field, "checked") : field.value);

function original(field) {
  if (isBox(field)) return ticked(field, "defaultChecked");
  return field.options ? offered(field).value : field.defaultValue;
}

// For each changed field: its value, and the version of what it replaces.
const draftOf = (form) => JSON.parse(sessionStorage.getItem(keyOf(form))) ?? {};

function edit(key, change) {
  const draft = JSON.parse(sessionStorage.getItem(key)) ?? {};
  change(draft);
  if (Object.keys(draft).length) sessionStorage.setItem(key, JSON.stringify(draft));
  else sessionStorage.removeItem(key);
}

function note(field) {
  const [{ form, name }, value] = [field, valueOf(field)];
  edit(keyOf(form), (draft) => {
    if (value === original(field)) delete draft[name];
    else draft[name] = { value, version: draft[name]?.version ?? sentWith(form)[`shown.${name}`] };
  });
}

function restore() {
  for (const form of document.querySelectorAll(FORMS)) {
    const draft = draftOf(form);
    for (const field of fieldsOf(form)) {
      const value = draft[field.name]?.value ?? original(field);
      // Falling back to another choice would send something that the person never chose.
      if (field.options && ![...field.options].some((option) => option.value === value)) {
        field.add(new Option(`${value} (has left)`, value));
      }
      if (isBox(field)) field.checked = value.split("\n").includes(field.value);
      else if (field.value !== value) field.value = value;
    }
    for (const field of fieldsOf(form).filter(({ name }) => name in draft)) {
      note(field);
      // What is about to be sent must not be folded out of sight.
      field.closest("details")?.setAttribute("open", "");
    }
  }
}

document.addEventListener("input", ({ target }) => target.form?.matches(FORMS) && note(target));
document.addEventListener("reset", ({ target }) => target.matches(FORMS) && sessionStorage.removeItem(keyOf(target)));

document.addEventListener("htmx:config:request", ({ detail: { ctx } }) => {
  const { form, body } = ctx.request;
  if (!form?.matches(FORMS)) return;
  const draft = draftOf(form);
  ctx.draft = { key: keyOf(form), sent: draft };
  for (const field of fieldsOf(form)) {
    const change = draft[field.name];
    if (change?.version) body.set(`shown.${field.name}`, change.version);
    if (change) ctx.confirm ??= field.selectedOptions?.[0].dataset.confirm;
    else if (form.matches("[data-changes-only]")) for (const name of [field.name, `shown.${field.name}`]) body.delete(name);
  }
});
document.addEventListener("htmx:after:request", ({ detail: { ctx } }) => {
  if (!ctx.draft || ctx.response.status !== 200) return;
  edit(ctx.draft.key, (draft) => {
    // Whatever was typed while the form was on its way stays.
    for (const [name, { value }] of Object.entries(ctx.draft.sent)) if (draft[name]?.value === value) delete draft[name];
  });
  // Until the next view arrives, a second press would send all that the form still shows.
  if (!ctx.request.form.matches("[data-changes-only]")) restore();
});
// The refusal shows what the field now holds, so sending it again replaces that knowingly.
document.addEventListener("form:refused", ({ target, detail: { field, version } }) => {
  if (version) edit(keyOf(target), (draft) => draft[field] && (draft[field].version = version));
});

for (const event of ["room:added", "room:changed"]) document.addEventListener(event, restore);
for (const form of document.querySelectorAll(FORMS)) {
  for (const field of fieldsOf(form)) if (valueOf(field) !== original(field)) note(field);
}
restore();
