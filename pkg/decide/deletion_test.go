package decide_test

import (
	"testing"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide"
)

func TestWhatADeletionOrdersAndWhenItIsDone(t *testing.T) {
	for name, tc := range map[string]struct {
		more         string
		before       func(*fleet)
		uninstalling bool
		// first is written at once, and second after eu has finished.
		first, second string
		done          bool
	}{
		"by default":                {first: "eu Remove, us Remove", second: "eu deleted"},
		"with all its data":         {more: "deletionPolicy: DeleteAll", first: "eu Remove all, us Remove all", second: "eu deleted"},
		"leaving orphans":           {more: "deletionPolicy: Orphan", first: "eu Release, us Release", second: "eu deleted"},
		"with its CRD":              {more: "deletionPolicy: DeleteAll", uninstalling: true, first: "eu Release, us Release", second: "eu deleted"},
		"a silent cluster":          {before: func(f *fleet) { f.silence("us") }, first: "eu Remove, us Remove", second: "eu deleted", done: true},
		"a spoke holds a later one": {before: func(f *fleet) { f.refuse("us") }, first: "eu Remove, us Remove", second: "eu deleted"},
		"protected":                 {before: func(f *fleet) { f.annotate(v1alpha1.AnnotationProtect, "true") }},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t, "eu", "us")
			f.apply("app", web("v1", 1, tc.more))
			f.rest()
			if tc.before != nil {
				tc.before(f)
			}
			f.want("at first", f.write(decide.Delete(f.Situation, f.Resource, nil, tc.uninstalling).Changes), tc.first)
			f.succeed("eu")
			deletion := decide.Delete(f.Situation, f.Resource, nil, tc.uninstalling)
			f.want("after eu has answered", f.write(deletion.Changes), tc.second)
			if deletion.Done != tc.done {
				t.Errorf("want done to be %t", tc.done)
			}
			f.want("the input's verdict", verdict(f.Resource.Status().Conditions), "True Ready")
		})
	}
}

func TestAResourceThatIsGoneIsNoOrderToRemoveAnything(t *testing.T) {
	f := newFleet(t, "eu", "us")
	f.apply("app", web("v1", 1, ""))
	f.rest()
	f.want("with both clusters there", f.write(f.Tidy(true)), "")
	f.leave("us")
	f.want("when one leaves", f.write(f.Tidy(true)), "us Release")
	f.succeed("us")
	f.want("once that has answered", f.write(f.Tidy(true)), "us deleted")
}
