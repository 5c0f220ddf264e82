const form = document.querySelector("form");
const outcome = document.querySelector("[role=status]");

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const fields = Object.fromEntries(new FormData(form));
  try {
    const answer = await fetch("api/setup", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ ...fields, secret: location.hash.slice(1), cookie: true }),
    });
    if (!answer.ok) throw new Error((await answer.json()).message);
    form.remove();
    outcome.textContent = `${fields.name} is the administrator. To use this server from a terminal: sealane login ${location.origin}`;
  } catch (error) {
    outcome.textContent = `That did not work: ${error.message}.`;
  }
});
