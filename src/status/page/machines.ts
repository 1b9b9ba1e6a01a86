import { count } from "../../std/text.ts";
import type { Chain } from "../chain.ts";
import type { StatusSnapshot } from "../monitor.ts";
import type { ListedMachine } from "../settings.ts";
import { TONES, worstFirst } from "./chain_banner.ts";
import { html, linkTo, type Markup, minutes, shown } from "./markup.ts";

const SHORT_HASH = 12;

function machineView(machine: ListedMachine, chains: readonly Chain[], now: number): Markup {
  const { name, flags, lastSeenAt, version, policy, servers } = machine;
  const [worst] = worstFirst(chains);
  const flag = ({ kind, text, alarm }: typeof flags[number]): Markup =>
    html`<p><span class="pill ${alarm ? "bad" : "warn"}">${kind.replaceAll("_", " ")}</span> ${shown(text, 400)}</p>`;
  const sound = !worst || TONES[worst.state] !== "bad";
  const link = html`<a id="machine-${encodeURIComponent(name)}" href="${linkTo({ machine: name })}">${shown(name)}</a>`;
  return html`
    <tr>
      <th scope="row">${link}</th>
      <td class="flags">${flags.length === 0 && sound && html`<span class="pill good">healthy</span>`}${flags.map(
        flag,
      )}</td>
      <td data-title="Chain">${worst ? html`<span class="state ${TONES[worst.state]}">${worst.state}</span>` : "–"}</td>
      <td data-title="Last seen">${lastSeenAt === null ? "never" : `${minutes(now - Date.parse(lastSeenAt))} ago`}</td>
      <td data-title="Audited">${servers ? `${servers.audited} of ${count(servers.all, "server")}` : "–"}</td>
      <td data-title="Policy"><code>${shown(policy?.slice(0, SHORT_HASH) ?? "–")}</code></td>
      <td data-title="Version">${shown(version ?? "–")}</td>
    </tr>
  `;
}

/** The table of `store status`, with the machines that need attention first. Nothing without a store. */
export function machinesView({ machines, chains, now }: StatusSnapshot): Markup | false {
  if (machines === undefined) return false;
  if (typeof machines === "string") {
    return html`
      <section id="machines" class="card">
        <header>
          <h2>Machines cannot be listed</h2>
        </header>
        <p class="alarm">${shown(machines, 400)}</p>
      </section>
    `;
  }
  const chainsOf = Map.groupBy(chains, ({ machine }) => machine);
  const urgency = ({ name, flags }: ListedMachine): number => {
    const faulty = chainsOf.get(name)?.some(({ state }) => TONES[state] === "bad");
    return faulty || flags.some(({ alarm }) => alarm) ? 2 : Math.min(1, flags.length);
  };
  const flagged = machines.filter((machine) => urgency(machine) > 0).length;
  const summary = flagged > 0 ? `${flagged} flagged` : machines.length > 0 ? "none flagged" : "";
  const titles = ["Machine", "State", "Chain", "Last seen", "Audited", "Policy", "Version"];
  const rows = machines.toSorted((a, b) => urgency(b) - urgency(a))
    .map((machine) => machineView(machine, chainsOf.get(machine.name) ?? [], now));
  return html`
    <section id="machines" class="card">
      <header>
        <h2>${count(machines.length, "machine")} <span class="quiet">${summary}</span></h2>
      </header>
      <div id="machine-list" class="scrolls" tabindex="0" role="region" aria-label="Machines"
        ${rows.length === 0 && "hidden"}>
        <table>
          <thead>
            <tr>${titles.map((title) => html`<th scope="col">${title}</th>`)}</tr>
          </thead>
          <tbody>${rows}</tbody>
        </table>
      </div>
    </section>
  `;
}
