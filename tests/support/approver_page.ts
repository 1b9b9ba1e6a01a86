/** Gives a tab an authenticator whose user is always there and verified. */
export async function addAuthenticator(page) {
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("WebAuthn.enable");
  const options = {
    protocol: "ctap2",
    transport: "internal",
    hasResidentKey: true,
    hasUserVerification: true,
    isUserVerified: true,
  };
  await devtools.send("WebAuthn.addVirtualAuthenticator", { options });
}

/** Makes a passkey on the page, and gives the entry for `approvers`. */
export async function enrol(page, id) {
  await page.getByRole("link", { name: "Enrol", exact: true }).click();
  await page.fill("[name=id]", id);
  await page.getByRole("button", { name: "Create a passkey" }).click();
  await page.locator("#line", { hasText: "passkey" }).waitFor();
  const line = await page.locator("#line").innerText();
  await page.getByRole("link", { name: "Requests" }).click();
  return line.slice("- ".length);
}

export const cardWith = (page, text) => page.locator("article.request:not(.ended)", { hasText: text });
export const press = (within, name) => within.getByRole("button", { name }).click();
