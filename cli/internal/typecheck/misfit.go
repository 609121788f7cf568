package typecheck

import (
	"fmt"
	"reflect"
	"strconv"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// What a value can be, as a message calls it.
const (
	aText    = "text"
	aNumber  = "a number"
	aBoolean = "a boolean"
	aList    = "a list"
	aMap     = "a map"
)

// formats holds the message for each type whose values have a format of their own.
var formats = map[reflect.Type]string{
	reflect.TypeFor[resource.Quantity]():  "is not a quantity: write a number with an optional unit, such as 500m or 2Gi",
	reflect.TypeFor[intstr.IntOrString](): "is neither a whole number nor text: write it as in 80, http or 25%",
	reflect.TypeFor[[]byte]():             "is not base64: encode the value, or put plain text in a Secret's stringData or a ConfigMap's data",
	reflect.TypeFor[metav1.Duration]():    "is not a duration: write it as in 90s or 1h30m",
	reflect.TypeFor[metav1.Time]():        "is not a time: write it as in 2006-01-02T15:04:05Z",
	reflect.TypeFor[metav1.MicroTime]():   "is not a time with microseconds: write it as in 2006-01-02T15:04:05.000000Z",
}

// misfit says why a value does not decode, and what to do. It does not quote the value.
func misfit(value any, typed reflect.Type) string {
	if words, special := formats[typed]; special {
		return words
	}
	is, wanted := shapeOf(reflect.TypeOf(value)), shapeOf(typed)
	advice := fmt.Sprintf("write %s in its place", wanted)
	switch text, _ := value.(string); {
	case is == aNumber && wanted == aNumber:
		return fmt.Sprintf("is not a whole number of %d bits: round it, or make it smaller", typed.Bits())
	case is == wanted:
		return "holds a value of the wrong type: compare it with Kubernetes' API reference"
	case wanted == aText && (is == aNumber || is == aBoolean):
		advice = "put it in quotes"
	case wanted == aNumber && isNumber(text), wanted == aBoolean && (text == "true" || text == "false"):
		advice = "remove the quotes"
	case wanted == aBoolean:
		advice = "write true or false"
	case wanted == aList:
		advice = `start each of its items with "- "`
	}
	return fmt.Sprintf("is %s, but has to be %s: %s", is, wanted, advice)
}

func isNumber(text string) bool {
	_, err := strconv.ParseInt(text, 10, 64)
	return err == nil
}

func shapeOf(typed reflect.Type) string {
	switch typed.Kind() {
	case reflect.String:
		return aText
	case reflect.Bool:
		return aBoolean
	case reflect.Slice:
		return aList
	case reflect.Map, reflect.Struct:
		return aMap
	default:
		return aNumber
	}
}
