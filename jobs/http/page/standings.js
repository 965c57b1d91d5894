// A running CPA: each byte's leading guess, and how its rank or its lead has gone so far.
"use strict";

class StandingsCard {
  constructor(section) {
    this.facts = element("span.muted");
    this.key = element("div.key");
    const box = element("div.plot");
    this.card = element("div.card", element("div.bar", element("h2", `[${section}]`), this.facts), this.key, box);
    this.plot = new Plot(box, {label: "Traces", logarithmic: true, whole: true}, {});
  }

  show(list) {
    const latest = list.at(-1);
    const ranks = latest.known_rank;
    const facts = [`after ${counted(latest.traces, "trace")}`];
    if (latest.round > 1) facts.unshift("second round");
    if (latest.samples) facts.push(`samples ${latest.samples.join(":")}`);
    if (ranks) facts.push(`${ranks.filter((rank) => rank === 0).length} of ${ranks.length} bytes first`);
    this.facts.textContent = facts.join(" · ");

    this.key.replaceChildren(...latest.byte.map((byte, i) =>
      element(`div.badge${ranks?.[i] === 0 ? ".good" : ""}`, {title: `Byte ${byte}: |r| ${latest.score[i]}`},
        element("b", latest.guess[i]?.toString(16).padStart(2, "0") ?? "??"),
        ranks ? `#${ranks[i] + 1}` : `+${latest.lead[i].toFixed(3)}`, swatch(i))));

    // A place is a rank counted from 1, which a logarithmic axis can show.
    this.plot.yAxis = ranks
      ? {label: "Place of the true byte", logarithmic: true, whole: true}
      : {label: "Lead over the runner-up", fromZero: true};
    const layers = latest.byte.map((byte, i) => new PointLayer(i, list.map((standings) => {
      const y = ranks ? standings.known_rank?.[i] + 1 : standings.lead?.[i];
      const tip = `Byte ${byte}: ${ranks ? "place" : "lead"} ${y}\n${counted(standings.traces, "trace")}`;
      return {x: standings.traces, y, tip};
    }), {radius: 1.5}));
    this.plot.show(layers, list[0].traces / 1.05, latest.traces * 1.05);
  }
}

const standingsCards = new Map();

function clearStandings() {
  for (const {plot} of standingsCards.values()) plot.close();
  standingsCards.clear();
  $("standings").replaceChildren();
}

function showStandings(bySection) {
  for (const [section, list] of Object.entries(bySection)) {
    if (!standingsCards.has(section)) {
      standingsCards.set(section, new StandingsCard(section));
      $("standings").append(standingsCards.get(section).card);
    }
    standingsCards.get(section).show(list);
  }
}
