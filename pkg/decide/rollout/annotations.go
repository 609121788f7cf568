package rollout

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
)

// A directive is an approval or an undo, written REVISION/ARGUMENT. An optional third part serves only to make it differ
// from an earlier directive.
type directive string

func (d directive) parts() (revision, argument string) {
	revision, rest, _ := strings.Cut(string(d), "/")
	argument, _, _ = strings.Cut(rest, "/")
	return revision, argument
}

// signature is what comes before a user's name in an approval. An admission policy checks each such name that is added to a
// stored resource. It does not check a new resource, whose UID nobody could have known.
func signature(resource metav1.Object) string {
	return "/" + string(resource.GetUID()) + signatureMark
}

const signatureMark = "/by:"

// Sign returns the entry of the annotation by which a user approves a revision for a stage. word makes it differ from earlier entries.
func Sign(resource metav1.Object, revision, stage, word, user string) string {
	return revision + "/" + stage + "/" + word + signature(resource) + strings.NewReplacer("%", "%25", ",", "%2C").Replace(user)
}

// signer is empty for an approval that names nobody, or whose name the admission policy has not checked.
func (d directive) signer(resource metav1.Object) string {
	head, user, _ := strings.Cut(string(d), signatureMark)
	if !strings.HasSuffix(head+signatureMark, signature(resource)) {
		return ""
	}
	return strings.NewReplacer("%25", "%", "%2C", ",").Replace(user)
}

// Approvals lists who has approved a revision for the stages that ask for it. spent is the status's.
func Approvals(spec *v1alpha1.Rollout, resource metav1.Object, spent []string, revision string) (records []v1alpha1.ApprovalRecord) {
	for _, stage := range stagesOf(spec) {
		if given := approvalOf(resource.GetAnnotations(), spent, revision, stage.Name); given != "" && stage.RequireApproval {
			records = append(records, v1alpha1.ApprovalRecord{Revision: revision, Stage: stage.Name, By: given.signer(resource)})
		}
	}
	return records
}

func approvalsIn(annotations map[string]string) []directive {
	var approvals []directive
	for entry := range strings.SplitSeq(annotations[v1alpha1.AnnotationApproved], ",") {
		if entry := strings.TrimSpace(entry); entry != "" {
			approvals = append(approvals, directive(entry))
		}
	}
	return approvals
}

func undoIn(annotations map[string]string) directive {
	return directive(strings.TrimSpace(annotations[v1alpha1.AnnotationUndo]))
}

// Undo returns the revision that the undo annotation asks for in place of the given revision, so that the caller keeps it in
// the history. The annotation may be left over from an earlier rollout of the same revision; only Next checks that.
func Undo(annotations map[string]string, revision string) (to string, ok bool) {
	from, to := undoIn(annotations).parts()
	if from != revision || to == "" || to == from {
		return "", false
	}
	return to, true
}

func (p *planner) undoInForce() (to string, ok bool) {
	if p.spent(undoIn(p.in.Annotations)) {
		return "", false
	}
	return Undo(p.in.Annotations, p.in.Revision)
}

func (p *planner) paused() bool {
	return p.in.Annotations[v1alpha1.AnnotationPaused] == "true"
}

func (p *planner) approved(stage string) bool {
	return Approved(p.in.Annotations, p.in.State.Spent, p.in.Revision, stage)
}

// Approved reports whether the annotations approve a revision for a stage. spent is the status's.
func Approved(annotations map[string]string, spent []string, revision, stage string) bool {
	return approvalOf(annotations, spent, revision, stage) != ""
}

// approvalOf returns the first entry that counts, or nothing.
func approvalOf(annotations map[string]string, spent []string, revision, stage string) directive {
	for _, d := range approvalsIn(annotations) {
		if approved, named := d.parts(); approved == revision && named == stage && !slices.Contains(spent, string(d)) {
			return d
		}
	}
	return ""
}

func (p *planner) spent(d directive) bool {
	return slices.Contains(p.in.State.Spent, string(d))
}

// spentDirectives lists the directives that belong to an earlier rollout, and so must not take effect if their revision is
// rolled out again. They are stored in the status because the hub never edits a resource's annotations.
func (p *planner) spentDirectives() []string {
	var spent []string
	note := func(d directive, over bool) {
		if revision, _ := d.parts(); d != "" && (over || revision != p.in.Revision || p.spent(d)) {
			spent = append(spent, string(d))
		}
	}
	for _, approval := range approvalsIn(p.in.Annotations) {
		note(approval, Withdrawn(p.status))
	}
	note(undoIn(p.in.Annotations), false)
	slices.Sort(spent)
	return slices.Compact(spent)
}
