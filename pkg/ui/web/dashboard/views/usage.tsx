// What is reserved, in groups. The server adds it up as `nave usage` does.

import { bytes, exact, number, sentence, sum } from "../format";
import { useAnswer } from "../hooks";
import { Bar, Card, Empty, Figure, Heading, Notice } from "../parts/basics";
import { Icon } from "../parts/icon";
import { List } from "../parts/paging";
import { scope } from "../parts/scope";
import { askedNamespace, setting } from "../route";
import { byName, fleet } from "../store";
import type { UsageRow, UsageTable } from "../types";

const barsShown = 8;

interface Measure {
  label: string;
  of: (row: UsageRow) => number;
  format: (amount: number) => string;
}

const basics: Measure[] = [
  { label: "CPU cores", of: (row) => (row.milliCPU ?? 0) / 1000, format: exact },
  { label: "Memory", of: (row) => row.memory ?? 0, format: bytes },
  { label: "Pods", of: (row) => row.pods ?? 0, format: number },
  { label: "Storage", of: (row) => sum(Object.values(row.storage ?? {}), (amount) => amount), format: bytes },
];

function measuresOf(total: UsageRow): Measure[] {
  const extended = Object.keys(total.extended ?? {}).map((name): Measure => {
    return { label: name, of: (row) => row.extended?.[name] ?? 0, format: /^(ephemeral-storage$|hugepages-)/.test(name) ? bytes : number };
  });
  const balancers: Measure = { label: "Load balancers", of: (row) => row.loadBalancers ?? 0, format: number };
  return [...basics, ...extended, balancers].filter((measure) => measure.of(total) > 0);
}

/** Bytes are shown in a larger unit, which rounds them, so their exact number goes with that. */
function Exact({ measure: { of, format }, row }: { measure: Measure; row: UsageRow }) {
  return format === bytes && of(row) > 0 ? <small class="exact">{exact(of(row))} bytes</small> : null;
}

function download({ csv, by }: UsageTable): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([csv], { type: "text/csv" }));
  link.download = `nave-usage-${fleet.link.namespace ?? "all"}-by-${by.replace(/\W+/g, "-")}.csv`;
  link.click();
  URL.revokeObjectURL(link.href);
}

function Chart({ table, measure: { label, of, format } }: { table: UsageTable; measure: Measure }) {
  const rows = table.rows.filter((row) => of(row) > 0).sort((a, b) => of(b) - of(a));
  const bars = rows.slice(0, barsShown).map((row) => ({ key: row.key, amount: of(row), stale: row.stale }));
  const [rest, total] = [rows.slice(barsShown), of(table.total)];
  return (
    <Card title={label} tools={<span class="faint">{format(total)}</span>}>
      <ul class="rows chart" aria-label={label}>
        {bars.map(({ key, amount, stale }) => (
          <li key={key} data-name={key}>
            <span title={key}>{key}</span>
            <Bar portions={[[stale ? "unknown" : "accent", amount]]} whole={bars[0]?.amount ?? 0} />
            <span>{format(amount)} <span class="faint">{stale ? "stale" : `${Math.round((100 * amount) / total) || "<1"}%`}</span></span>
          </li>
        ))}
      </ul>
      {rest.length > 0 && <p class="lead">{`And ${format(sum(rest, of))} in ${number(rest.length)} more.`}</p>}
    </Card>
  );
}

function Report({ table }: { table: UsageTable }) {
  const { total, rows, by } = table;
  const measures = measuresOf(total);
  const classes = Object.entries(total.storage ?? {}).map(([name, amount]) => `${bytes(amount ?? 0)} ${name === "(none)" ? "with no class" : `of ${name}`}`);
  const row = (each: UsageRow) => (
    <tr key={each.key} data-name={each.key} data-stop tabIndex={-1}>
      <td><div class="chips"><strong>{each.key}</strong>{each.stale && <span data-tone="unknown">stale</span>}</div></td>
      {measures.map((measure) => (
        <td class="whole">
          {measure.of(each) > 0 ? measure.format(measure.of(each)) : <span class="faint">–</span>} <Exact measure={measure} row={each} />
        </td>
      ))}
    </tr>
  );
  return (
    <>
      {table.note && <Notice icon="lock">{sentence(table.note)}</Notice>}
      {total.stale && <Notice tone="wait">The hub does not hear from some clusters. Their figures are those that they reported last, and are marked stale.</Notice>}
      <div class="figures">
        {basics.map((measure) => (
          <Figure label={measure.label} value={measure.format(measure.of(total))}>
            <Exact measure={measure} row={total} />
            {measure.label === "Storage" && classes.length > 0 && <p>{classes.join(", ")}</p>}
          </Figure>
        ))}
      </div>
      <div class="pair">{measures.map((measure) => <Chart key={measure.label} table={table} measure={measure} />)}</div>
      <Card id="usage">
        <List
          items={[...rows].sort((a, b) => byName(a.key ?? "", b.key ?? ""))}
          noun="rows"
          headings={[sentence(by.replace("=", " ")).slice(0, -1), ...measures.map((measure) => measure.label)]}
          row={row}
        />
      </Card>
    </>
  );
}

export function Usage() {
  const [by, setBy] = setting("by", fleet.link.namespace ? "resource" : "namespace");
  const { value, error } = useAnswer("usage", { namespace: askedNamespace(), by }, [fleet.usageEdition]);
  const choices = ["Namespace", "Cluster", "Resource"];
  return (
    <>
      <Heading title="Usage" about={`What is reserved in ${scope()}.`}>
        <div class="choices" role="group" aria-label="Group by">
          {choices.map((name) => (
            <button data-name={name.toLowerCase()} aria-pressed={by === name.toLowerCase()} onClick={() => setBy(name.toLowerCase())}>{name}</button>
          ))}
          <input
            aria-label="Group by a label's key"
            placeholder="Label, such as team"
            spellcheck={false}
            defaultValue={/^label=(.*)/.exec(by)?.[1]}
            data-chosen={by.startsWith("label=")}
            onKeyDown={({ key, currentTarget }) => key === "Enter" && currentTarget.value && setBy(`label=${currentTarget.value.trim()}`)}
            onChange={({ currentTarget }) => currentTarget.value && setBy(`label=${currentTarget.value.trim()}`)}
          />
        </div>
        <button id="csv" title="Download the table, with exact figures" disabled={!value} onClick={() => value && download(value)}>
          <Icon name="download" />
          CSV
        </button>
      </Heading>
      {error && <Notice tone="bad">{sentence(error)}</Notice>}
      {value && value.rows.length > 0 && <Report table={value} />}
      {value?.rows.length === 0 && (
        <Empty icon="usage" title="Nothing is reserved" command="kubectl apply -f config/samples/monitor.yaml">
          nave counts the pods, PersistentVolumeClaims and load balancers of its own resources. Apply a Monitor to count others.
        </Empty>
      )}
    </>
  );
}
