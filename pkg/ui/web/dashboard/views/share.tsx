// One cluster's share of a resource: the tree of its objects, beside the object that is chosen.

import { useEffect } from "preact/hooks";
import { idOf, keyOf, sentence } from "../format";
import { useAnswer, useBeat } from "../hooks";
import { Badge, Card, Heading, Notice, Words } from "../parts/basics";
import { paged } from "../parts/paging";
import { clusterLink, setting } from "../route";
import { replicasOf, shareState, type State } from "../states";
import { fleet } from "../store";
import { type Branch, branchesOf, suspectOf, treeNoun } from "../tree";
import type { Resource } from "../types";
import { Inspector } from "./inspector";

/** The key of the tree's root, which is the resource itself. */
const root = "all";

interface RowProps {
  name: string;
  about: string;
  state?: State;
  depth: number;
  chosen: boolean;
  choose: () => void;
}

function Row({ name, about, state, depth, chosen, choose }: RowProps) {
  return (
    <li>
      <button data-stop data-name={name} data-depth={depth} aria-pressed={chosen} style={{ "--depth": depth }} onClick={choose}>
        <span class="name">
          <strong>{name}</strong>
          <small>{about}</small>
        </span>
        {state && <Badge state={state} />}
      </button>
    </li>
  );
}

function about({ object: { kind, namespace, missing, pod } }: Branch, resource: Resource): string {
  const restarts = pod && pod.restarts > 0 && `${pod.restarts} ${pod.restarts === 1 ? "restart" : "restarts"}`;
  return [kind, !resource.namespace && namespace, missing && "not on the cluster", pod && `${pod.ready}/${pod.containers}`, restarts].filter(Boolean).join(" · ");
}

export function ShareView({ resource, cluster }: { resource: Resource; cluster: string }) {
  const share = fleet.sharesOf(keyOf(resource)).get(cluster);
  const [beat, where] = [useBeat(3), { ...idOf(resource), cluster }];
  const { value, error } = useAnswer("objects", where, [share, beat]);
  const branches = branchesOf(value?.items ?? []);
  const [shown, pager] = paged(branches, 50, treeNoun);
  const [asked, choose] = setting("object", "", treeNoun);
  const chosen = asked === root ? undefined : (branches.find(({ key }) => key === asked) ?? suspectOf(branches));
  // Once the page has picked a pod it keeps to it, so that a log does not vanish when the pod recovers. It does not keep to
  // an owner, which may show a failure while the pod that causes it looks well, or is not there yet.
  useEffect(() => {
    if (chosen?.object.pod && chosen.key !== asked) {
      // Choosing draws the page, and drawing from within an effect would run the effect again.
      queueMicrotask(() => choose(chosen.key));
    }
  }, [chosen?.key, asked]);
  const [state, replicas, problem] = [share && shareState(share, resource), share && replicasOf(share), error ?? value?.gap];
  const repeated = chosen?.object.message && share?.message?.includes(chosen.object.message);
  const subtitle = (
    <>
      {`${resource.kind}${resource.namespace ? ` in ${resource.namespace}` : ""} · on `}
      <a href={clusterLink(cluster)}>{cluster}</a>
      {replicas && ` · ${replicas} ready`}
    </>
  );
  return (
    <>
      <Heading title={`${resource.name} on ${cluster}`} state={state} up={[`#/resources/${keyOf(resource)}`, resource.name]} about={subtitle} />
      {share?.failed && !repeated && <Notice tone="bad"><Words text={share.message} /></Notice>}
      {problem && <Notice tone="wait"><Words text={sentence(`The objects cannot be read now: ${problem}`)} /></Notice>}
      <div class="split">
        <Card id="tree" title="Objects">
          <ul class="tree">
            <Row name={resource.name} about={`${resource.kind} · all events`} state={state} depth={0} chosen={!chosen} choose={() => choose(root)} />
            {shown.map((branch) => (
              <Row key={branch.key} name={branch.object.name} about={about(branch, resource)} state={branch.state} depth={branch.depth} chosen={branch === chosen} choose={() => choose(branch.key)} />
            ))}
          </ul>
          {!value && !error && <p class="nothing">Asking {cluster}…</p>}
          {pager && <footer>{pager}</footer>}
        </Card>
        {(value || error) && <Inspector key={chosen?.key} where={where} branch={chosen} choose={choose} />}
      </div>
    </>
  );
}
