// The button that starts a run, and the form for its parameters.

import { useState } from "preact/hooks";
import { call } from "../api";
import { sentence } from "../format";
import { useAnswer } from "../hooks";
import { Action, useRefusal } from "../parts/action";
import { Notice, Words } from "../parts/basics";
import { Confirm } from "../parts/dialog";
import { fleet } from "../store";
import type { Workflow } from "../types";

function Form({ workflow: { namespace, name }, closed }: { workflow: Workflow; closed: () => void }) {
  const { value: parameters, error } = useAnswer("parameters", { namespace, name }, []);
  // A parameter that the user has not touched is left out, so that it takes its default or is reported as missing.
  const [given, setGiven] = useState(new Map<string, string>());
  const [cluster, setCluster] = useState("");
  const start = async (): Promise<string> => {
    const run = await call("run", { namespace, name, parameters: Object.fromEntries(given), cluster: cluster.trim() });
    location.assign(`#/runs/${namespace}/${run}`);
    return `The run ${run} has started.`;
  };
  return (
    <Confirm title={`Run ${name}?`} verb="Run" act={start} closed={closed}>
      <p>The run takes the Workflow's steps as they are now.</p>
      <div class="form">
        {parameters?.map((parameter) => (
          <label key={parameter.name}>
            <span class="mono">{parameter.name}</span>
            <input
              name={parameter.name}
              value={given.get(parameter.name) ?? parameter.default ?? ""}
              placeholder={parameter.default === undefined ? "Required" : ""}
              spellcheck={false}
              autocomplete="off"
              onInput={(event) => setGiven(new Map(given).set(parameter.name, event.currentTarget.value))}
            />
          </label>
        ))}
        <label key=" cluster">
          <span>Cluster</span>
          <input list="cluster-names" placeholder="As the Workflow's placement says" spellcheck={false} onInput={(event) => setCluster(event.currentTarget.value)} />
          <datalist id="cluster-names">
            {fleet.clusters.all.filter((each) => each.name.includes(cluster)).slice(0, 20).map((each) => <option key={each.name} value={each.name} />)}
          </datalist>
        </label>
      </div>
      {error && <Notice tone="wait"><Words text={sentence(error)} /></Notice>}
    </Confirm>
  );
}

export function StartRun({ workflow }: { workflow: Workflow }) {
  const [open, setOpen] = useState(false);
  const refusal = useRefusal("run", { kind: "Workflow", ...workflow });
  return (
    <>
      <div class="tools">
        <Action look="run" icon="play" label={`Run ${workflow.name}`} refusal={refusal} act={() => setOpen(true)}>Run…</Action>
      </div>
      {open && <Form workflow={workflow} closed={() => setOpen(false)} />}
    </>
  );
}
