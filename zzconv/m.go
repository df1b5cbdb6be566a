package main
import ("fmt";"os";"context";"path/filepath";"imgsep/imgio")
func main(){ for _,a:=range os.Args[2:]{ f,err:=imgio.Read(a,imgio.ReadOptions{}); if err!=nil{fmt.Println(err);continue}
h,_:=imgio.Probe(a,imgio.ReadOptions{}); m:=f.Pages[0]; if h.Width!=m.Width||h.Height!=m.Height||h.Channels!=m.Channels||h.Depth!=m.Depth||h.Pages!=len(f.Pages){fmt.Println("HEADER",a,h)}
fm:=imgio.Format(os.Args[1]); w,_:=os.Create("/tmp/scratch/imgio/out/"+filepath.Base(a)+fm.Extension()); if err:=imgio.Encode(context.Background(),w,f,imgio.WriteOptions{Format:fm});err!=nil{fmt.Println(a,err)}; w.Close()}}
