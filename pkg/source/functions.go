package source

import (
	"bytes"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"text/template"
	"time"

	"github.com/Masterminds/sprig/v3"
	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/text"
)

// Unknown stands in a preview for a value that the hub will make up. It is valid in a name, and needs no quotes.
const Unknown = "nave-unknown"

// maxLookupBytes keeps all of a chart's lookups within one frame of the tunnel.
const maxLookupBytes = 1 << 10

// makingUp has the functions of templates whose results differ from call to call.
var makingUp = []string{
	"randAlphaNum", "randAlpha", "randAscii", "randNumeric", "randBytes", "randInt", "shuffle", "uuidv4", "now", "ago",
	"bcrypt", "htpasswd", "encryptAES", "genPrivateKey", "genCA", "genCAWithKey",
	"genSelfSignedCert", "genSelfSignedCertWithKey", "genSignedCert", "genSignedCertWithKey",
}

// run is one rendering. It makes the chart a function of its job: a made-up value is made once, and then comes from the inputs.
type run struct {
	Job
	output  Output
	secrets secrets
	// frames has the templates that are being rendered, the innermost last.
	frames []*frame
	// keys has those of each template's equal calls, in the sequence of the calls.
	keys map[string][]valueKeys
}

// valueKeys are those under which a made-up value may be kept: for every rendering, or for those in which the template's lookups
// have found the same.
type valueKeys struct{ always, whileAsFound string }

// frame counts calls for one template, so that a change to another template shifts none of its values. A template that is
// included for its checksum also gets the very values that it has by itself.
type frame struct {
	template string
	calls    map[string]int
	lookedUp bool
	// found is a hash of what its lookups have found so far.
	found string
}

func newRun(job Job) *run {
	return &run{Job: job, output: Output{MadeUp: map[string]json.RawMessage{}}, frames: []*frame{{calls: map[string]int{}}}, keys: map[string][]valueKeys{}}
}

const (
	enterMark = "{{ naveEnter %q }}"
	leaveMark = "{{ naveLeave }}"
)

// markTemplates has each template say when it starts and ends, which Helm does not tell. The marks print nothing and add no line.
func markTemplates(loaded *chart.Chart) {
	loaded.Templates = slices.Clone(loaded.Templates)
	for i, file := range loaded.Templates {
		if !bytes.HasSuffix(file.Data, []byte(leaveMark)) && !bytes.HasSuffix(file.Data, []byte("{")) {
			marked := slices.Concat(fmt.Appendf(nil, enterMark, path.Join(loaded.ChartFullPath(), file.Name)), file.Data, []byte(leaveMark))
			loaded.Templates[i] = &common.File{Name: file.Name, Data: marked}
		}
	}
}

func (r *run) functions() template.FuncMap {
	functions, originals := template.FuncMap{"naveEnter": r.enter, "naveLeave": r.leave, "lookup": r.lookup, "keys": keys, "values": values}, sprig.TxtFuncMap()
	for _, name := range makingUp {
		original := reflect.ValueOf(originals[name])
		functions[name] = reflect.MakeFunc(original.Type(), func(arguments []reflect.Value) []reflect.Value {
			return r.makeUp(name, original, arguments)
		}).Interface()
	}
	return functions
}

func (r *run) frame() *frame {
	return r.frames[len(r.frames)-1]
}

func (r *run) enter(template string) string {
	r.frames = append(r.frames, &frame{template: template, calls: map[string]int{}})
	return ""
}

func (r *run) leave() string {
	left := r.frame()
	if len(left.calls) > 0 && !left.lookedUp && !slices.Contains(r.output.Unchecked, left.template) {
		r.output.Unchecked = append(r.output.Unchecked, left.template)
	}
	r.frames = r.frames[:max(len(r.frames)-1, 1)]
	return ""
}

// lookup goes on without an answer, so that one rendering finds as many of the chart's lookups as it can.
func (r *run) lookup(apiVersion, kind, namespace, name string) (map[string]any, error) {
	asked, found := assignment.Lookup{APIVersion: apiVersion, Kind: kind, Namespace: namespace, Name: name}, map[string]any{}
	r.output.Own, r.frame().lookedUp = true, true
	i := slices.IndexFunc(r.Inputs.Answers, func(answer assignment.Answer) bool { return answer.Lookup == asked })
	switch {
	case i >= 0 && r.Inputs.Answers[i].Found != nil:
		r.frame().found = names.Hash(32, []byte(r.frame().found), r.Inputs.Answers[i].Found)
		if kind == "Secret" {
			r.secrets.addData(r.Inputs.Answers[i].Found)
		}
		return found, utiljson.Unmarshal(r.Inputs.Answers[i].Found, &found)
	case i >= 0 || slices.Contains(r.output.Unanswered, asked):
	case len(r.output.Unanswered) == assignment.MaxLookups || len(text.JSON(asked)) > maxLookupBytes:
		return nil, fmt.Errorf("a chart can make at most %d different lookups, of %d bytes each", assignment.MaxLookups, maxLookupBytes)
	default:
		r.output.Unanswered, r.output.Guessed = append(r.output.Unanswered, asked), true
	}
	return found, nil
}

// makeUp returns what the same call has returned before. A call is the same if its template, its arguments and its place among
// equal calls are.
func (r *run) makeUp(name string, original reflect.Value, arguments []reflect.Value) []reflect.Value {
	keys, typed := r.count(name, arguments), original.Type()
	key, earlier := keys.always, r.Inputs.MadeUp[keys.whileAsFound]
	if earlier == nil {
		earlier = r.Inputs.MadeUp[key]
	}
	r.output.Own = true

	results := []reflect.Value{reflect.New(typed.Out(0)).Elem(), reflect.Zero(reflect.TypeFor[error]())}[:typed.NumOut()]
	recalls := func(earlier json.RawMessage) bool {
		return earlier != nil && json.Unmarshal(earlier, results[0].Addr().Interface()) == nil
	}
	switch {
	case recalls(r.output.MadeUp[key]), !expired(earlier) && recalls(earlier):
	case (r.Preview || len(r.output.Unanswered) > 0) && recalls(unknownFor(name, typed.Out(0))):
		// A rendering that lacks an answer is done again, so no time is spent on keys for it.
		r.output.Guessed = true
		return results
	default:
		results = original.Call(arguments)
	}
	if len(results) == 1 || results[1].IsNil() {
		r.output.MadeUp[key] = text.JSON(results[0].Interface())
		if name != "now" {
			r.secrets.addValues(r.output.MadeUp[key], shortestMadeUp)
		}
	}
	return results
}

// count notes a call, and returns the keys of its value.
func (r *run) count(name string, arguments []reflect.Value) (keys valueKeys) {
	call := r.frame().template + "\n" + name
	for _, argument := range arguments {
		call += string(text.JSON(argument.Interface()))
	}
	r.frame().calls[call]++
	place := r.frame().calls[call]
	keys.always = names.Hash(32, []byte(call), text.JSON(place))
	keys.whileAsFound = names.Hash(32, []byte(keys.always), []byte(r.frame().found))
	if place > len(r.keys[call]) {
		r.keys[call] = append(r.keys[call], keys)
	}
	return keys
}

// certificate is what sprig's functions return for one.
type certificate struct{ Cert, Key string }

// unknownFor returns nothing for a number or a time, which cannot be marked.
func unknownFor(function string, result reflect.Type) json.RawMessage {
	switch {
	case function == "randBytes":
		return text.JSON(base64.StdEncoding.EncodeToString([]byte(Unknown)))
	case result.Kind() == reflect.String:
		return text.JSON(Unknown)
	case result.ConvertibleTo(reflect.TypeFor[certificate]()):
		return text.JSON(certificate{Cert: Unknown, Key: Unknown})
	}
	return nil
}

// expired reports whether a made-up value is a certificate that is of no use any more.
func expired(value json.RawMessage) bool {
	var made certificate
	_ = json.Unmarshal(value, &made) // Any other value has no Cert.
	block, _ := pem.Decode([]byte(made.Cert))
	if block == nil {
		return false
	}
	parsed, err := x509.ParseCertificate(block.Bytes)
	return err == nil && time.Now().After(parsed.NotAfter)
}

// keys and values are sorted, whereas sprig's come in another order each time.
func keys(dicts ...map[string]any) []string {
	all := []string{}
	for _, dict := range dicts {
		all = append(all, slices.Sorted(maps.Keys(dict))...)
	}
	return all
}

func values(dict map[string]any) []any {
	all := []any{}
	for _, key := range keys(dict) {
		all = append(all, dict[key])
	}
	return all
}
